"""Our options under the names that each solver gives them."""

from credalopt_solvers.options import Options

Settings = dict[str, bool | int | float | str]

_GUROBI_TIGHTEST_FEASIBILITY = 1e-9
_OPTION_NAMES = {
    "highs": {
        "seconds": "time_limit",
        "relative_gap": "mip_rel_gap",
        "absolute_gap": "mip_abs_gap",
        "feasibility": "primal_feasibility_tolerance dual_feasibility_tolerance mip_feasibility_tolerance",
        "threads": "threads",
        "seed": "random_seed",
    },
    "scip": {
        "seconds": "limits/time",
        "relative_gap": "limits/gap",
        "absolute_gap": "limits/absgap",
        "feasibility": "numerics/feastol",
        "seed": "randomization/randomseedshift",
    },
    "gurobi": {
        "seconds": "TimeLimit",
        "relative_gap": "MIPGap",
        "absolute_gap": "MIPGapAbs",
        "feasibility": "FeasibilityTol",
        "threads": "Threads",
        "seed": "Seed",
    },
    "scipy": {"seconds": "time_limit", "relative_gap": "mip_rel_gap"},
    "clarabel": {"seconds": "time_limit", "feasibility": "tol_feas", "threads": "max_threads"},
    "scs": {"seconds": "time_limit_secs", "feasibility": "eps_abs eps_rel"},
    "osqp": {"seconds": "time_limit", "feasibility": "eps_abs eps_rel"},
    "ipopt": {"seconds": "max_wall_time", "feasibility": "constr_viol_tol"},
    "cbc": {"seconds": "sec", "relative_gap": "ratio", "absolute_gap": "allowableGap", "feasibility": "primalT"},
}
_DEFAULTS: dict[str, Settings] = {
    "highs": {"output_flag": False, "small_matrix_value": 1e-12},
    # SCIP would otherwise take over Ctrl-C for the whole process, and swallow it.
    "scip": {"misc/catchctrlc": False},
    "scs": {"eps_abs": 1e-8, "eps_rel": 1e-8},
    "osqp": {"eps_abs": 1e-8, "eps_rel": 1e-8, "max_iter": 1_000_000, "polishing": False},
    # With its presolver, GLPK does not say that an LP is infeasible or unbounded.
    "glpk": {"nopresol": ""},
    # By default Ipopt steps outside the bounds, where a log has no value.
    "ipopt": {"bound_relax_factor": 0.0},
}


def native_settings(engine: str, options: Options, seconds: float | None) -> Settings:
    """The settings for a solver, with `seconds` as its time limit. One that is not listed gets only the raw ones."""
    names = _OPTION_NAMES.get(_product(engine), {})
    feasibility = options.feasibility_tolerance
    if feasibility is not None and _product(engine) == "gurobi":
        feasibility = max(feasibility, _GUROBI_TIGHTEST_FEASIBILITY)
    values = {
        "seconds": seconds,
        "relative_gap": float(options.relative_gap),
        "absolute_gap": float(options.absolute_gap),
        "feasibility": feasibility,
        "threads": options.threads,
        "seed": options.seed,
    }
    settings: Settings = {
        name: value for key, value in values.items() if value is not None for name in names.get(key, "").split()
    }
    return {**_DEFAULTS.get(_product(engine), {}), **settings, **options.raw}


def keeps_time_limit(engine: str) -> bool:
    return "seconds" in _OPTION_NAMES.get(_product(engine), {})


def _product(engine: str) -> str:
    """Such as gurobi, for GUROBI or gurobi_direct."""
    return engine.casefold().partition("_")[0]
