import pytest

from rag import Turn
from rag.languages.language import load_language
from rag.understand.rewrite import FollowUpKind, rewrite

ENGLISH = load_language("en")


def rewritten(*questions):
    return rewrite(questions[-1], [Turn(question, "") for question in questions[:-1]], ENGLISH)


@pytest.mark.parametrize(
    ("before", "message", "query"),
    [
        ("What's our Q3 revenue?", "What about Q4?", "What's our Q4 revenue?"),
        ("What's our Q3 revenue in 2025?", "2026?", "What's our Q3 revenue in 2026?"),
        ("What was revenue in March?", "and last year?", "What was revenue in last year?"),
        ("How do I install Docker on Linux?", "and on Windows?", "How do I install Docker on Windows?"),
        ("How do I install Docker?", "and on Windows?", "How do I install Docker on Windows?"),
        ("How do I install Docker?", "What about Podman?", "How do I install Podman?"),
        ("What changed in v1.2?", "and v2.0?", "What changed in v2.0?"),
        ("Is there a fee over $100?", "what about $5,000?", "Is there a fee over $5,000?"),
        ("Who gets the 10% discount?", "and 25%?", "Who gets the 25% discount?"),
        ('What does "strict mode" do?', 'what about "safe mode"?', 'What does "safe mode" do?'),
        ("How do I reset my password?", "can I undo it?", "How do I reset my password? can I undo it?"),
        (
            "How do I install Docker on Linux?",
            "does it work on Windows?",
            "How do I install Docker on Linux? does it work on Windows?",
        ),
    ],
)
def test_rules_resolve_ellipsis_and_pronouns(before, message, query):
    result = rewritten(before, message)
    assert (result.query, result.kind) == (query, FollowUpKind.RESOLVED)


def test_entities_carry_over_several_turns():
    assert rewritten("What's our Q3 revenue in 2025?", "and Q4?", "and 2026?").query == "What's our Q4 revenue in 2026?"


@pytest.mark.parametrize(
    "message",
    [
        "How do I verify a webhook signature?",
        "Is it possible to pause webhooks?",
        "What happens to a webhook that fails twice?",
        "My webhook returns errors, how do I debug it?",
        "And how do I rotate the webhook secret?",
        "How do webhooks work?",
        "What is a webhook?",
    ],
)
def test_a_complete_question_is_left_alone(message):
    assert rewritten("When are invoices sent for billing?", message).query == message


def test_a_message_with_no_subject_leans_on_the_last():
    result = rewritten("When are invoices sent?", "why?")
    assert result.kind is FollowUpKind.UNSURE and "invoices" in result.query


@pytest.mark.parametrize(
    ("reply", "query", "may_clarify"),
    [
        ("linux", "How do I install it (Linux)", False),
        ("2", "How do I install it (Windows)", False),
        ("I'm on windwos", "How do I install it (Windows)", False),
        ("FreeBSD", "How do I install it (FreeBSD)", False),
        ("How do I pay an invoice on Windows?", "How do I pay an invoice on Windows?", True),
    ],
)
def test_a_reply_to_a_clarifying_question_resumes_unless_it_is_a_new_topic(reply, query, may_clarify):
    result = rewrite(reply, [Turn("How do I install it?", "Which system?\n\n1. Linux\n2. Windows")], ENGLISH)
    assert (result.query, result.may_clarify) == (query, may_clarify)


@pytest.mark.parametrize(
    "message",
    [
        "Is it free to use webhooks?",
        "How long does it take for a webhook to arrive?",
        "Is it normal that webhooks fail twice?",
        "Is it required to verify webhook signatures?",
        "Is it necessary for webhooks to use TLS?",
        "Why is it that webhooks fail?",
        "How do I make it so webhooks retry?",
        "Does Docker have its own DNS?",
        "What is IT support's email?",
        "What is this error: ECONNREFUSED on port 80?",
        "In Docker, volumes vanish",
    ],
)
def test_a_word_that_only_looks_back_brings_in_no_old_subject(message):
    result = rewritten("When are invoices sent?", message)
    assert (result.query, result.kind) == (message, FollowUpKind.NONE)


@pytest.mark.parametrize("message", ["Is it safe to use?", "Is it free to use?", "How long does it take to install?"])
def test_an_impersonal_opening_with_no_object_may_still_look_back(message):
    assert rewritten("What is Docker?", message).kind is FollowUpKind.UNSURE
