"""The states of given pairs, and whether blocking makes them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.fields import Field, bind_records
from linkage_spark.kernel.fitting import state_columns
from linkage_spark.kernel.hashing import mix
from linkage_spark.kernel.keys import Pass, pass_keys


def inspect_pairs(
    fields: Sequence[Field], passes: Sequence[Pass], primary: pa.Table, secondary: pa.Table
) -> pa.Table:
    """For records that pair up row by row: both ids, `blocked`, and the states."""
    rows = np.arange(len(primary))
    blocked = np.zeros(len(rows), np.bool_)
    for number, parts in enumerate(passes):
        left, right = (pass_keys(side, parts, number) for side in (primary, secondary))
        shared = np.isin(mix(left.hashes, left.rows), mix(right.hashes, right.rows))
        blocked[left.rows[shared]] = True
    ids = {"primary_id": primary["id"], "secondary_id": secondary["id"], "blocked": blocked}
    return pa.table(ids | state_columns(bind_records(fields, primary, secondary)(rows, rows)))
