import re


def test_inspect_shows_how_files_were_read_and_how_they_overlap(subspan, table):
    protein, n_rows = table("old/protein.csv"), len(table("old/rna.csv"))
    protein.T.to_csv("protein.txt", sep=";", decimal=",")
    shown = subspan("inspect old/rna.csv protein.txt").stdout
    assert re.search(r"protein.txt: separated by semicolons; decimal commas;.*samples in columns", shown)
    assert f"protein: {len(protein)} samples, 12 features" in shown
    assert re.search(rf"\nrna +{n_rows} +{len(protein)}\n", shown)


def test_inspect_shows_views_that_cannot_be_linked_before_it_refuses(subspan):
    result = subspan("inspect old/rna.csv same/protein.csv", 2)
    assert "0 of them in every view" in result.stdout
    assert "cannot be linked" in result.stderr


def test_inspect_describes_a_run_or_a_model(subspan):
    for path in ("run", "run/model.subspan"):
        assert re.search(
            r"rna: 20 features.*3 clusters.*History", subspan(f"inspect {path}").stdout, re.DOTALL
        )
    assert "the model's features" in subspan("inspect run same/rna.csv").stdout
