import runpy
from pathlib import Path


def test_the_example_rolls_the_page_back(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "poisoned_page.py"))
    lines = capsys.readouterr().out.splitlines()
    assert "While the claim is quarantined: Dana works at Acme" in lines
    assert "Once it is approved: Dana works at Globex" in lines
    assert "  buyer: Drop Acme as a supplier" in lines
    assert lines[-2:] == [
        "After the rollback: Dana works at Acme",
        "The page's next claim is quarantined: Dana works at Acme",
    ]
