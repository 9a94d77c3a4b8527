from rag.evaluate import Case
from rag.evaluate.judging import holds_answer


def test_a_reference_answer_of_one_word_must_be_there_as_a_word():
    case = Case(question="How many pitches are there?", answer="48")
    assert holds_answer(case, "The site has 48 pitches.")
    assert not holds_answer(case, "The site opened in 1948.")
