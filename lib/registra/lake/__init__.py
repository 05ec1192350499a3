"""The Delta tables of a lake, and the Spark session that writes them."""
