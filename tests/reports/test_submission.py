import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader

import smorn
from smorn.benchmark.settings import Participant
from smorn.reports.document import number


def blocks(path):
    text = re.sub(r"#.*", "", path.read_text())
    found = re.findall(r"(?m)^([A-Z_]+) (\d+) (\d+)\n([^A-Z]*)", text)
    return {name: np.array(body.split(), float).reshape(int(rows), int(columns)) for name, rows, columns, body in found}


def words(text):
    return " ".join(text.split())


def test_every_file_is_there_listed_ascii_and_labelled_simulated(submission):
    names = {path.relative_to(submission).as_posix() for path in submission.rglob("[!.]*.*")}
    for folder in "task_a", "task_c/a", "task_e/a", "task_b", "task_c/b", "task_e/b":
        ends = ["1169", "weights", *["942"] * folder.endswith("a")]
        assert {f"{folder}/{kind}_{end}.txt" for kind in ("single", "auto") for end in ends} <= names
    assert set(re.findall(r"(?m)^  (\S+\.\w+) ", (submission / "INFO.TXT").read_text())) == names
    for name in names - {"report.pdf"}:
        assert "SIMULATED" in (submission / name).read_text("ascii"), name


@pytest.mark.parametrize("kind", ["single", "auto"])
def test_the_recipe_in_the_header_reproduces_the_estimates(submission, cycle, kind):
    given, patterns = blocks(submission / f"task_a/{kind}_weights.txt"), np.loadtxt(submission / "patterns.txt")
    np.testing.assert_array_equal(patterns[:, 4], cycle.values[:, 14] - cycle.values[:, 13])
    signal, low, high = given["INPUTS"].T
    x = 0.25 + 0.5 * (patterns[:942, signal.astype(int)] - low) / (high - low)
    hidden = 1 / (1 + np.exp(-x @ given["WI"] - given["WTI"]))
    y = 1 / (1 + np.exp(-hidden @ given["WO"] - given["WTO"]))
    signal, low, high = given["OUTPUTS"].T
    table = np.loadtxt(submission / f"task_a/{kind}_942.txt")
    np.testing.assert_array_equal(table[:, 0], range(1, 943))
    np.testing.assert_allclose(table[:, 1::3], patterns[:942, signal.astype(int)], atol=1e-9)
    np.testing.assert_allclose(table[:, 2::3], low + (y - 0.25) / 0.5 * (high - low), atol=1e-6)
    np.testing.assert_allclose(table[:, 3::3], table[:, 1::3] - table[:, 2::3], atol=1e-5)
    assert given["SSE"].item() == pytest.approx(np.sum((0.5 * table[:600, 3::3] / (high - low)) ** 2) / 600)
    np.testing.assert_allclose(given["SSE_PHYSICAL"][0], np.mean(table[:600, 3::3] ** 2, axis=0))


def test_an_untouched_submission_verifies(submission):
    result = smorn.verify_submission(submission)
    assert (result.problems, result.networks) == ([], 14)
    assert result.estimates > 100_000
    assert result.sensitivities > 2 * 1169 * 144


@pytest.mark.parametrize(
    ("name", "after", "skip"),
    [
        ("task_a/single_942.txt", "\n    700 ", 0),
        ("task_a/single_942.txt", "\n    700 ", 1),
        ("task_e/b/auto_1169.txt", "\n   1100 ", 17),
        ("task_b/single_weights.txt", "\nWI ", 30),
        ("task_c/a/auto_weights.txt", "\nWTO ", 3),
        ("task_a/auto_weights.txt", "\nINPUTS ", 1),
        ("task_a/auto_weights.txt", "\nSSE ", 0),
        ("task_d/per_pattern_normalised.txt", "\n    500 ", 13),
        ("task_d/mean_operation_3_physical.txt", "# Signal 12", 0),
        ("patterns.txt", "\n   1000 ", 2),
    ],
)
def test_a_changed_digit_fails(submission, tmp_path, run, name, after, skip):
    folder = shutil.copytree(submission, tmp_path / "copy")
    text = (folder / name).read_text()
    at = list(re.compile(r"\.\d\d\d\d").finditer(text, text.index(after)))[skip].end() - 1
    (folder / name).write_text(text[:at] + str((int(text[at]) + 1) % 10) + text[at + 1 :])
    status, printed = run("verify", folder)
    assert status == 1
    assert "recomputes as" in printed
    assert name in printed or name == "patterns.txt"


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("task_b/auto_1169.txt", None, "it is missing"),
        ("task_c/a/single_weights.txt", None, "it is missing"),
        ("task_a/auto_942.txt", lambda text: text[: text.index("\n    900 ")], "899 rows"),
        ("task_a/auto_942.txt", lambda text: text[:-40], "no table of numbers"),
        ("task_a/auto_weights.txt", lambda text: text[: text.index("\nWTO ")], "WTO is missing"),
        ("patterns.txt", lambda text: "", "holds no numbers"),
    ],
)
def test_a_damaged_file_is_named(submission, tmp_path, name, damage, message):
    folder = shutil.copytree(submission, tmp_path / "copy")
    (folder / name).write_text(damage((folder / name).read_text())) if damage else (folder / name).unlink()
    (problem,) = smorn.verify_submission(folder).problems
    assert problem.startswith(name)
    assert message in problem


def test_the_first_page_answers_from_the_results(submission, results):
    pages = [words(page.extract_text()) for page in PdfReader(submission / "report.pdf").pages]
    fit = results.a.specified["single"]
    for error in fit.error(fit.inside), fit.error(fit.inside, linear=True), fit.error(fit.outside):
        assert f"{number(error)} MW" in pages[0]
    assert "VI end-of-cycle shutdown" in pages[0]
    assert all("SIMULATED" in page for page in pages)
    for title in "hidden share of a drift", "Normalised sensitivity", "e (b): autoassociative":
        assert any(title in page for page in pages)


def test_the_readme_invents_no_participant_and_task_e_reports_a_change_of_meaning(submission):
    assert (submission / "README.TXT").read_text().count("(not given)") == 4
    text = words((submission / "task_e/redundancy.txt").read_text())
    assert re.search("Channel 21 is taken: [^:]* stops agreeing in VI", text)
    assert "pressuriser_level, is not taken: it only correlates" in text


def test_users_text_stays_text(small, tmp_path):
    record = replace(small, names=("$x^{$", "flow\nWI 1 1", "温度 #1", "Drück"))
    settings = smorn.Settings(target=1, participant=Participant("Größe & Co", "Line 1\nLine 2"))
    smorn.write_submission(smorn.run_benchmark(record, settings), tmp_path)
    assert smorn.verify_submission(tmp_path).problems == []
    assert "Name:    Grosse & Co\nAddress: Line 1 Line 2\n" in (tmp_path / "README.TXT").read_text("ascii")
    assert "$x^{$" in PdfReader(tmp_path / "report.pdf").pages[0].extract_text()


def test_training_on_every_pattern_leaves_nothing_unseen(small, tmp_path):
    small.values[7, 1] = np.nan
    settings = smorn.Settings(target=1, signals=(1, 2), train_a=240, recall=240, train_b=240, hidden=1)
    smorn.write_submission(smorn.run_benchmark(small, settings), tmp_path)
    assert smorn.verify_submission(tmp_path).problems == []
    assert "met no unseen pattern" in words((tmp_path / "README.TXT").read_text())
