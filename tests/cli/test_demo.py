from pathlib import Path

from subspan.metrics import accuracy


def test_the_demo_finds_the_digits_that_arrive_later(subspan, table):
    assert "new:" in subspan("demo -o out").stdout
    labels, truth = table("out/labels.csv"), table("out/digits/truth.csv")["digit"]
    assert len(labels) == len(truth) == 1797
    assert accuracy(truth, labels["cluster_now"]) > 0.75
    assert Path("out/report.html").is_file()


def test_the_demo_leaves_a_users_run_alone(subspan):
    assert "--force" in subspan("demo -o run", 2).stderr
    assert not Path("run/digits").exists()
