"""Settings for Spark."""

from pydantic import Field

from registra.section import Section


class SparkOptions(Section):
    """Used when Registra starts Spark itself. Whatever spark-submit was given wins."""

    master: str = "local[*,3]"
    """Where Spark runs. This is on all local cores, with three tries for a task whose worker dies."""
    driver_memory: str = Field("3g", pattern=r"^\d+[kmgtKMGT]$")
    """The heap of the driver, which in local mode is also the executor."""
    conf: dict[str, str] = Field(default_factory=dict)
    """Any Spark properties, such as {spark.sql.shuffle.partitions: 400}."""
