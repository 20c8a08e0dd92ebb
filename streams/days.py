"""Landmarks of the calendar, for code that counts days from 1970-01-01."""

FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # of the years 1 to 9999
EXCEL_DAYS_TO_1970 = 25_569
