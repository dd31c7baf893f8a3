"""The process that `workers.run_job` starts: one job comes in on stdin, and its outcome goes to stdout."""

import logging
import os
import pickle
import signal
import sys

from prparty.runtime.errors import PrPartyError
from prparty.runtime.interpreter import collect_rarely, log_only_when_debugging

_NICENESS = 5  # in a server, so that small calls go first


def main(lifetime: str, service: str) -> None:
    collect_rarely()
    signal.alarm(int(lifetime))  # ends it even if its parent has been killed
    if service:
        from prparty.runtime.telemetry.logs import log_as_json

        log_as_json(service, "warning")
        os.nice(_NICENESS)
    else:
        log_only_when_debugging()
    try:
        work, request = pickle.load(sys.stdin.buffer)
        try:
            outcome = work(request)
        except PrPartyError as error:
            outcome = error
        pickle.dump(outcome, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except BaseException:  # a traceback on stderr could quote the code under review
        logging.getLogger("prparty.worker").exception("job failed")
        os._exit(1)
    os._exit(0)  # freeing its trees one by one would only keep the caller waiting


if __name__ == "__main__":
    main(*sys.argv[1:])
