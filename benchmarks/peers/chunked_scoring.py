"""A pandas and scikit-learn script that scores a file in chunks: MODEL DATA OUTPUT."""

import sys

import joblib
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 200_000

model, data, output = joblib.load(sys.argv[1]), sys.argv[2], sys.argv[3]
if data.endswith(".csv"):
    chunks = pd.read_csv(data, chunksize=ROWS)
else:
    chunks = (batch.to_pandas() for batch in pq.ParquetFile(data).iter_batches(ROWS))
writer = None
for number, chunk in enumerate(chunks):
    probabilities = model.predict_proba(chunk)
    chunk["predicted"] = model.classes_[probabilities.argmax(axis=1)]
    chunk["confidence"] = probabilities.max(axis=1)
    if output.endswith(".csv"):
        chunk.to_csv(output, mode="a" if number else "w", header=not number, index=False)
    else:
        table = pa.Table.from_pandas(chunk, preserve_index=False)
        writer = writer or pq.ParquetWriter(output, table.schema)
        writer.write_table(table)
if writer:
    writer.close()
