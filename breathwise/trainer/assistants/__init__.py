"""The classifiers that take the rows of which the rules are unsure."""

from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from breathwise.errors import InputError
from breathwise.trainer.assistants.keras_network import KerasNetwork
from breathwise.trainer.assistants.network import Network

ASSISTANT_KINDS = ("network", "tree", "forest", "keras", "keras-small")


def make_assistant(kind: str = "network", *, random_state: int | None = None) -> BaseEstimator:
    """An unfitted assistant. Voting scales its inputs and encodes nominal and missing values for it."""
    match kind:
        case "network":
            return Network(random_state=random_state)
        case "tree":
            return DecisionTreeClassifier(random_state=random_state)
        case "forest":
            return RandomForestClassifier(random_state=random_state)
        case "keras":
            return KerasNetwork(random_state=random_state)
        case "keras-small":
            return KerasNetwork(hidden_units=(20,), learning_rate=0.03, n_epochs=5, random_state=random_state)
    raise InputError(f"there is no assistant called {kind!r}; choose one of: {', '.join(ASSISTANT_KINDS)}")
