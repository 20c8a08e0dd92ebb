"""After one step of a job, the window stands ready for the next."""

from ponkan.desktop.reports.generate import accept
from ponkan.desktop.reports.windows import close_windows
from ponkan.streams.reports.offers import Offer


def test_the_next_node_is_linked_to_the_one_that_a_report_generated(user, saved):
    user.open(saved)
    user.page.canvas.select(["source"])
    added = accept(user.document, "analysis", Offer("Old", "select", {"condition": "age > 60"}))
    export = user.page.canvas.append("export")
    assert user.document.graph.inputs(export) == [added]


def test_closed_reports_are_listed_in_the_new_language(user, saved):
    user.open(saved)
    user.run()
    user.wait(lambda: user.window.bench.outputs.entries)
    user.qtbot.wait(100)
    close_windows(user.document)
    before = user.window
    user.window.menus["language_zh_CN"].trigger()
    user.wait(lambda: user.window is not before and user.window.bench.outputs.entries)
    assert [entry.text for entry in user.window.bench.outputs.entries] == ["分析"]
