"""Token counts without a tokenizer, since each model has its own."""

import re

from google.protobuf.message import Message

_BYTES_PER_TOKEN = 3.5  # code runs from 3 to 4.5
_USUAL_INSTRUCTIONS = 1200  # tokens
_USUAL_WINDOWS = (2048, 4096, 8192, 16_384, 32_768)


def estimate_tokens(text: str) -> int:
    return int(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN) + 1


def estimate_request(request: Message) -> int:
    """About what the prompt that a service makes of this request will hold."""
    return int(request.ByteSize() / _BYTES_PER_TOKEN) + _USUAL_INSTRUCTIONS


def is_far_too_few(tokens_read: int, prompt: str) -> bool:
    """Tokenizers spend about a token or more on each word, number and run of punctuation."""
    if not 0 < tokens_read < len(prompt) / 5:
        return False
    return tokens_read < 0.7 * len(re.findall(r"[A-Za-z]+|\d+|[^\w\s]+", prompt))


def is_a_window_size(tokens_read: int) -> bool:
    return any(abs(window - tokens_read) <= 6 for window in _USUAL_WINDOWS)
