"""The topics on which the broker refuses messages, and when to try each again. Time is passed in."""

import math
from dataclasses import dataclass

FIRST_RETRY_S = 0.5
LAST_RETRY_S = 10.0
# Where a refusal ends the connection, each retry takes the device offline for a moment.
FIRST_COSTLY_RETRY_S = 30.0
LAST_COSTLY_RETRY_S = 1800.0
# A hang-up this soon after a refusal, or after connecting, may be the broker's answer.
PROMPT_S = 2.0
# A poor network cuts connections too, but not again and again at the same message.
CUTS_TO_BLAME = 3
HUNG_UP = "(it hangs up on each); check its access list, and its limit on the size of a message"


@dataclass
class _Refusal:
    cause: str
    retry_at_s: float
    wait_s: float = FIRST_RETRY_S
    ends_connection: bool = False


class Refusals:
    def __init__(self) -> None:
        self._by_topic: dict[str, _Refusal] = {}
        self._last_topic, self._last_at_s = "", -math.inf
        self._connected_at_s = -math.inf
        self._cut_at_topics: list[str | None] = []

    def __contains__(self, topic: str) -> bool:
        return topic in self._by_topic

    def expects_hang_up(self, now_s: float) -> bool:
        """Whether this connection is new, and the last ended at once with no word of why."""
        return bool(self._cut_at_topics) and now_s - self._connected_at_s < PROMPT_S

    def causes(self) -> dict[str, str]:
        """Return a sentence for each refused topic, with its remedy."""
        return {
            topic: f"the broker refuses messages on {topic} {refusal.cause}"
            + ", and then restart Breathwise or wait up to half an hour" * refusal.ends_connection
            for topic, refusal in sorted(self._by_topic.items())
        }

    def note(self, topic: str, cause: str, now_s: float) -> None:
        self._by_topic.setdefault(topic, _Refusal(cause, now_s + FIRST_RETRY_S)).cause = cause

    def note_answer(self, topic: str, cause: str, now_s: float) -> None:
        """Note a refusal that came from the broker itself, which may hang up next."""
        self.note(topic, cause, now_s)
        self._last_topic, self._last_at_s = topic, now_s

    def lift(self, topic: str) -> None:
        self._by_topic.pop(topic, None)

    def note_connected(self, now_s: float) -> None:
        self._connected_at_s, self._last_at_s = now_s, -math.inf

    def note_hang_up(self, unanswered_topic: str | None, objection: str | None, now_s: float) -> None:
        """Find what ended a connection. Brokers work in order, so the oldest unanswered is suspect."""
        is_prompt = now_s - self._connected_at_s < PROMPT_S
        earlier, self._cut_at_topics = self._cut_at_topics, []
        if now_s - self._last_at_s < PROMPT_S and self._last_topic in self:
            self._blame(self._last_topic, self._by_topic[self._last_topic].cause, now_s)
        elif unanswered_topic and objection:
            self._blame(unanswered_topic, objection, now_s)
        elif is_prompt:
            self._cut_at_topics = [*earlier, unanswered_topic][-CUTS_TO_BLAME:]
            if unanswered_topic and self._cut_at_topics.count(unanswered_topic) == CUTS_TO_BLAME:
                self._blame(unanswered_topic, HUNG_UP, now_s)

    def note_broker_away(self, now_s: float) -> None:
        """The broker may return with other settings, so all is tried again then."""
        self._cut_at_topics = []
        for refusal in self._by_topic.values():
            refusal.retry_at_s = now_s

    def due(self, now_s: float) -> list[str]:
        return [topic for topic, refusal in self._by_topic.items() if now_s >= refusal.retry_at_s]

    def take_retry(self, topic: str, now_s: float) -> bool:
        """Return whether a refused topic is due to be tried, and if so put its next try further off."""
        refusal = self._by_topic[topic]
        if now_s < refusal.retry_at_s:
            return False
        longest_s = LAST_COSTLY_RETRY_S if refusal.ends_connection else LAST_RETRY_S
        refusal.wait_s = min(2 * refusal.wait_s, longest_s)
        refusal.retry_at_s = now_s + refusal.wait_s
        return True

    def admits(self, topic: str, now_s: float) -> bool:
        """Return whether a message may go. Only one that would end the connection must wait for a retry."""
        return topic not in self or self.take_retry(topic, now_s) or not self._by_topic[topic].ends_connection

    def _blame(self, topic: str, cause: str, now_s: float) -> None:
        self.note(topic, cause, now_s)
        refusal = self._by_topic[topic]
        refusal.ends_connection, refusal.wait_s = True, max(refusal.wait_s, FIRST_COSTLY_RETRY_S)
        refusal.retry_at_s = now_s + refusal.wait_s
