"""Reading, resampling and caching signals. Nothing here knows a data set."""
