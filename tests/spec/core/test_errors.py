import pickle

from aisim_gui.spec.core.errors import InputError, Problem, suggestion


def test_the_nearest_of_thousands_of_ids_is_suggested():
    ids = [f"sip{sip}.cube{cube}.pe{pe}.pe_dma" for sip in range(8) for cube in range(64) for pe in range(16)]
    assert suggestion("sip7.cube41.pe13.pedma", ids) == "; did you mean 'sip7.cube41.pe13.pe_dma'?"


def test_an_error_can_be_sent_to_another_process():
    assert str(pickle.loads(pickle.dumps(InputError(Problem("f", 3, "key", "cause"))))) == "f:3: key: cause"


def test_a_problem_shows_control_characters_escaped():
    problem = Problem("dir\\f\n", 2, "k\x1b[1m", "größe\x9b\u202e")
    assert str(problem) == r"dir\f\n:2: k\x1b[1m: größe\x9b\u202e"
    assert (problem.key + problem.cause).isprintable()
