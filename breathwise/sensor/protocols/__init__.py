"""The wire formats of the radars. To add one, write a `Decoder` and list it here."""

from breathwise.sensor.protocols.decoder import Decoder
from breathwise.sensor.protocols.mr60bha2 import Mr60bha2Decoder
from breathwise.sensor.protocols.r60abd1 import R60abd1Decoder
from breathwise.sensor.protocols.text import TextDecoder

AUTO = "auto"
DECODERS: dict[str, type[Decoder]] = {
    decoder.kind: decoder for decoder in (TextDecoder, Mr60bha2Decoder, R60abd1Decoder)
}
