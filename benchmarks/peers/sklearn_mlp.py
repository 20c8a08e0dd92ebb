"""The five-node stream as a pandas and scikit-learn script: sklearn_mlp.py DATA TARGET"""

import sys

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import accuracy_score, classification_report, confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

table = pd.read_csv(sys.argv[1], skipinitialspace=True)
target = table.pop(sys.argv[2])
train, test, train_target, test_target = train_test_split(
    table, target, test_size=0.3, random_state=1
)
coding = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
model = make_pipeline(coding, MLPClassifier(random_state=1)).fit(train, train_target)
for rows, actual in ((train, train_target), (test, test_target)):
    predicted = model.predict(rows)
    print(confusion_matrix(actual, predicted))
    print(classification_report(actual, predicted, zero_division=0))
print(accuracy_score(actual, predicted))
