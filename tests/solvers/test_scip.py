from pathlib import Path

import pyscipopt

from credalopt_solvers import Options
from credalopt_solvers.adapters import scip


def test_ipopt_within_scip_is_kept_from_metis():
    model = pyscipopt.Model()
    scip._configure(model, Options(), None)
    assert "mumps_pivot_order 2" in Path(model.getParam("nlpi/ipopt/optfile")).read_text().splitlines()
