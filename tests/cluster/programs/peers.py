"""Runs in a pod: a scripted model on port 8000, and an OTLP receiver on 4317 that prints each span."""

import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tests.support.model_server import ModelServer, candidate, reviewer

SLOW_VOICE_SECONDS = 21


class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
    def Export(self, request, context):  # noqa: N802
        for batch in request.resource_spans:
            [service] = [each.value.string_value for each in batch.resource.attributes if each.key == "service.name"]
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                ids = {"trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex()}
                print(json.dumps({"service": service, **ids, "text": str(span)}))
        return trace_service_pb2.ExportTraceServiceResponse()


class Model(ModelServer):
    def server_bind(self):
        self.server_address = ("", 8000)  # the pod's own address
        super().server_bind()


def answer(request):
    """The name of the reviewed file chooses a misbehaviour."""
    if request.kind == "voice" and "slow_voice" in request.text:
        time.sleep(SLOW_VOICE_SECONDS)
    reply = reviewer(request)
    if request.kind == "search" and "invented" in request.text:
        reply["findings"].append(candidate("elsewhere.py", 1, "no such line"))
    return reply


if __name__ == "__main__":
    receiver = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Receiver(), receiver)
    receiver.add_insecure_port("0.0.0.0:4317")
    receiver.start()

    model = Model(answer, delay=0.5)
    model.recording = False
    if Path("/tls/tls.crt").exists():
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
        model.socket = tls.wrap_socket(model.socket, server_side=True, do_handshake_on_connect=False)
    model.serve_forever()
