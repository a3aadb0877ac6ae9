"""Reading a trace of requests."""

import pytest

from aisim_gui import InputError
from aisim_gui.spec.request_trace import load_request_trace


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "trace.csv").write_text(text, encoding="utf-8")
        return load_request_trace(tmp_path / "trace.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "at_ms,isl,osl\n0,1200,7\n1500,30,9\n",
        "\ufeffMy trace\r\n\r\nOSL;Arrival (s);Input tokens\r\n9;3,5;30\r\n# a remark\r\n7;2;1.200\r\n;;\r\n",
        'at,isl,osl\n0 ms,"1,200",7\n1.5 s,30,9',
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 23:59:59.5000000,1200,7\n2023-11-17 00:00:01,30,9\n",
        "timestamp_s\tisl\tosl\n1700000000\t1200.0\t7\n1700000001.5\t30\t9\n",
        "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,1200,7\n1.5,30,9\n",
        ",time_s,input_len,output_len\n0,0.0,1200.0,7.0\n1,1.5,30.0,9.0\n",
        "timestamp_ms,prompt_tokens,completion_tokens\n500,1200,7\n2000,30,9\n",
    ],
)
def test_forms_of_the_same_trace(read, text):
    trace = read(text)
    assert trace.rows == [(0, 1200, 7, 0, ""), (1500, 30, 9, 0, "")]
    assert not trace.notes


def test_failed_requests_are_left_out_with_a_note(read):
    trace = read("Timestamp,Request tokens,Response tokens\n5,472,18\n6,0,0\n7,90,0\n45,1087,3\n")
    assert [row[:3] for row in trace.rows] == [(0, 472, 18), (40_000, 1087, 3)]
    assert "trace.csv:3: left out 2 requests with no output tokens" in trace.notes[0]


def test_prefixes_and_unused_columns(read):
    trace = read("at_ms,isl,osl,prefix,prefix_id,user\n0,10,1,4,a,x\n0,10,1,,,y\n")
    assert [row[3:] for row in trace.rows] == [(4, "a"), (0, "")]
    assert "trace.csv:1: user: this column is not used" in trace.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: the file is empty"),
        ("at_ms,isl,osl\n", ":1: has no requests"),
        ("at_ms,isl\n0,1", ":1: osl: this column is missing"),
        ("at_ms,isl,osl,input_tokens\n0,1,1,1", ":1: input_tokens: repeats 'isl'"),
        ("time,isl,osl\n0,1,1", ":2: time: has no unit; name the column at_ms or at_s"),
        ("at_ms,isl,osl\n0,1,1\n1,0,1", ":3: isl: must be more than zero"),
        ("at_ms,isl,osl\n0,1", ":2: osl: is empty"),
        ("at_ms,isl,osl\n0,1,200,5", ":2: has 4 cells under 3 headings"),
        ("at_ms,isl,osl\n0,1,1\nTotal,1,1", ":3: at_ms: 'Total' marks a row of totals"),
        ("at_ms,isl,osl,prefix\n0,5,1,5", ":2: prefix: is part of the input"),
        ("at_ms,isl,osl\n0,1,1\n2024-01-01 00:00,1,1", ":3: at_ms: mixes dates with numbers"),
    ],
)
def test_mistakes_name_their_line(read, text, message):
    with pytest.raises(InputError, match=f"trace.csv{message}"):
        read(text)
