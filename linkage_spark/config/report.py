"""What a run's report shows besides its standard parts."""

from pydantic import Field, PositiveInt

from linkage_spark.config.section import OneOrMore, Section, Text

MAX_GROUPS = 20


class Report(Section):
    groups: OneOrMore[Text] = Field((), max_length=MAX_GROUPS)
    """Columns of the primary, by which linked records are compared with unlinked ones."""
    smallest_cell: PositiveInt = 10
    """A group with fewer linked or unlinked records than this, but some, is pooled with others."""
