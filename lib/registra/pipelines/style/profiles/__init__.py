"""The style profiles of communities, sites and data sets, overall and by month. They need no Spark."""
