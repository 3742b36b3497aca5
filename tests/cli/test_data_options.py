import pytest
import typer

from credalopt import InputError
from credalopt.cli.data_options import DataOptions
from credalopt.cli.option_groups import with_option_groups


@pytest.fixture
def read(tmp_path):
    def read(text, flags):
        app, found = typer.Typer(), []

        @app.command()
        @with_option_groups
        def command(reading: DataOptions) -> None:
            found.append(reading.read(str(tmp_path / "data.csv")))

        (tmp_path / "data.csv").write_text(text, encoding="cp1251")
        app(flags.split(), standalone_mode=False)
        return {own.name: dict(zip(own.states, found[0].counts([own.name]), strict=True)) for own in found[0].variables}

    return read


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("x\nx\n", "--no-header", {"0": {"x": 2}}),
        ("x\nx\n", "--header", {"x": {"x": 1}}),
        ("a\nNA\n-9\nx\n", "--na NA --na -9 --missing state", {"a": {"x": 1, "missing": 2}}),
        ("a\nNA\n-9\nx\n", "--na NA,-9 --missing drop", {"a": {"x": 1}}),
        ('a,b,"c,d"\nx,y,z\n', '--columns a,"c,d" --drop a', {"c,d": {"z": 1}}),
        ("a,n\nx,3\nX,1\n", "--weights n --case merge", {"a": {"X": 4}}),
        (
            "a,b\n1,1\n2,5\n",
            "--bins a=2 --bins b=0,2.5",
            {"a": {"<2": 1, ">=2": 1}, "b": {"<0": 0, "0..2.5": 1, ">=2.5": 1}},
        ),
        ("a\n" + "\n".join(f"{n}.5" for n in range(40)), "--bins 2", {"a": {"<20.5": 20, ">=20.5": 20}}),
        ("t:u\na:b\nда:x\n", "--separator : --encoding cp1251 --skip 1", {"a": {"да": 1}, "b": {"x": 1}}),
    ],
)
def test_each_flag_reaches_the_reader(read, text, flags, expected):
    assert read(text, flags) == expected


@pytest.mark.parametrize("flags", ["--bins many", "--bins 3 --bins a=2", "--bins a=x", "--bins a=1", "--bins a="])
def test_bad_bins(read, flags):
    with pytest.raises(InputError, match=r"bins|cut points"):
        read("a\n1\n2\n", flags)
