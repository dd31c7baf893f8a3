"""An OTLP trace receiver on loopback, by gRPC and by HTTP."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service


class Collector:
    def __enter__(self):
        self.spans = []  # of (service name, span)
        self._grpc = grpc.server(ThreadPoolExecutor(2))
        service.add_TraceServiceServicer_to_server(self, self._grpc)
        self.over_grpc = _settings(self._grpc.add_insecure_port("127.0.0.1:0"), "grpc")
        self._grpc.start()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.collector = self
        self.over_http = _settings(self._http.server_port, "http/protobuf")
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._grpc.stop(0)
        self._http.shutdown()
        self._http.server_close()

    def Export(self, request, context=None):  # noqa: N802
        for batch in request.resource_spans:
            (name,) = [item.value.string_value for item in batch.resource.attributes if item.key == "service.name"]
            self.spans.extend([(name, span) for scope in batch.scope_spans for span in scope.spans])
        return messages.ExportTraceServiceResponse()

    def trace(self, trace_id):
        return [(name, span) for name, span in self.spans if span.trace_id.hex() == trace_id]


def _settings(port, protocol):
    return {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_BSP_SCHEDULE_DELAY": "100",
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.collector.Export(messages.ExportTraceServiceRequest.FromString(body))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
