import logging

from breathwise.logs import BURST, PERIOD_S, RepeatLimiter


def record(line):
    return logging.LogRecord("breathwise", logging.WARNING, "radar.py", line, "lost %s", ("port",), None)


def test_a_repeating_line_is_held_back_then_counted_while_others_pass():
    now_s = [0.0]
    limiter = RepeatLimiter(lambda: now_s[0])
    assert sum(limiter.filter(record(1)) for _ in range(100)) == BURST
    assert limiter.filter(record(2))
    now_s[0] = PERIOD_S
    later = record(1)
    assert limiter.filter(later)
    assert later.getMessage() == f"lost port ({100 - BURST} like this were not logged)"
