"""Command lines of the `lowdim` program, on the files of `datasets.command_inputs`."""

COMMAND_LINES = [
    "map 70000x50.csv --label label",
    "map decimal-commas.csv --label label",
    "map 70000x50.csv.gz --label label",
    "map 70000x50.parquet --label label --save model",
    "map 70000x50.parquet --label label --plot map.png --plot map.html",
    "map 10000x50.xlsx --label label",
    "map 150x50.csv --label label",
    "map 70000x784.csv --label label --pca 50",
    "map 300x20000.csv --label label",
    "place model 70000x50.csv --label label",
    "cluster 70000x50.csv --label label -k 10 --method ward",
    "hierarchy nouns.csv",
]

# In order: `place` reads the model that an earlier command saves.
CASES = {f"`{command_line}`": command_line for command_line in COMMAND_LINES}
