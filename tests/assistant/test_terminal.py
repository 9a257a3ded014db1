from rich.cells import cell_len

from assistant.management import terminal


def test_a_table_lines_up_and_loses_nothing_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setattr(terminal, "PIPE_WIDTH", 24)
    rows = [
        {"id": 1, "title": "日本語の長い題名です", "state": "on"},
        {"id": 22, "title": "Water all the plants", "state": None},
    ]
    lines = terminal.table(rows).splitlines()
    assert lines == [
        "Id  Title          State",
        "1   日本語の長い   on",
        "    題名です",
        "22  Water all the",
        "    plants",
    ]
    assert max(map(cell_len, lines)) == 24
