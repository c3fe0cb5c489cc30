"""File readers and writers for the command line.

The entry points are `features.read_features`, `edges.read_edges`, `writers.write_table` and
`h5ad_writer.write_h5ad_copy`.

`read_features` selects a reader by the file's extension, and each reader returns a `Dataset`. A
table is read in two stages: `tabular.read_raw_table` splits it into named Arrow columns, and
`feature_columns.read_table` parses the numeric ones as features. The others are "passthrough"
columns, which are copied to the output.

A reader's `model_names` is the feature names of a saved model, which it must return in that order.
It is None when a model is being fitted, and the reader then selects the features.
"""
