import io
import time

from aisim_gui.cli.progress import ProgressLine


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_line_that_is_wiped_at_the_end(monkeypatch):
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with ProgressLine() as line:
        line.begin("Reading a\x1b[31m.csv")
        line.advance(0.5)
        while not terminal.getvalue():
            time.sleep(0.01)
    *_, drawn, wiped, rest = terminal.getvalue().split("\r")
    assert drawn.startswith("Reading a[31m.csv [############            ]  50%")
    assert (wiped, rest) == (" " * len(drawn), "")


def test_a_pipe_gets_nothing(monkeypatch, capsys):
    monkeypatch.setattr("aisim_gui.cli.progress._FIRST_DRAW_AFTER_S", 0)
    with ProgressLine() as line:
        line.begin("Running")
        time.sleep(0.05)
    assert capsys.readouterr().err == ""
