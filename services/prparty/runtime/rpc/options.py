"""Channel and server options. They are kept together because each side must tolerate the other's."""

import json

Options = list[tuple[str, int | str]]

# Both sides of every file in a change at the size limit, with the files around them.
MAX_MESSAGE_BYTES = 256 * 2**20
# A stream whose reader takes nothing for this long is dropped. The reader can resume.
STALLED_READER_SECONDS = 60
UPLOAD_SECONDS = 120  # for one request to arrive
_PING_INTERVAL_MS = 20_000

_KEEPALIVE: Options = [
    ("grpc.keepalive_time_ms", _PING_INTERVAL_MS),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]

# The inner services keep no state, so any call to them can be repeated.
_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 3,
    "retryableStatusCodes": ["UNAVAILABLE"],
}


def server_options(max_request_bytes: int) -> Options:
    return [
        *_KEEPALIVE,
        ("grpc.http2.min_ping_interval_without_data_ms", _PING_INTERVAL_MS // 4),
        ("grpc.max_receive_message_length", max_request_bytes),
        # Its windows grow to megabytes, and each waiting call would fill one before its request is asked for.
        ("grpc.http2.bdp_probe", 0),
        # Otherwise a second server on the same port silently takes half of the calls.
        ("grpc.so_reuseport", 0),
        # A client asks DNS again only when it is disconnected, so this is how it finds new replicas.
        # Calls under way stay on the old connection for as long as they need.
        ("grpc.max_connection_age_ms", 30_000),
        # By default gRPC cancels calls at random once 1,000 wait to be picked up, which one burst of reviews can cause.
        ("grpc.server.max_pending_requests", 20_000),
        ("grpc.server.max_pending_requests_hard_limit", 40_000),
    ]


def channel_options(*, inner: bool) -> Options:
    config: dict[str, object] = {"loadBalancingConfig": [{"round_robin": {}}]}
    if inner:
        config["methodConfig"] = [{"name": [{}], "retryPolicy": _RETRY_POLICY}]
    return [
        *_KEEPALIVE,
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.service_config", json.dumps(config)),
        ("grpc.service_config_disable_resolution", 1),
        # A request that outgrows this buffer is not retried.
        ("grpc.per_rpc_retry_buffer_size", MAX_MESSAGE_BYTES),
        # The defaults, up to two minutes, would keep a restarted service out of use.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.dns_min_time_between_resolutions_ms", 500),
        # Despite its name, how long one attempt to connect may take.
        ("grpc.min_reconnect_backoff_ms", 5000),
    ]


# A proxy in the environment is for the outside world.
NO_PROXY: Options = [("grpc.enable_http_proxy", 0)]
