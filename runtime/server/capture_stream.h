/* Sends a capture to the agent while it is being made: progress, the pages of each launch, the
 * status, and for a remote agent the files that ncu wrote. While a stream is open, the end of the
 * worker's input counts as an interrupt, which is how the agent cancels a capture. */
#ifndef SONDE_CAPTURE_STREAM_H
#define SONDE_CAPTURE_STREAM_H

#include "runtime/base/reporter.h"
#include "runtime/ncu/capture.h"
#include "runtime/worker/replies.h"

typedef struct CaptureStream CaptureStream;

/* Reads "directory" and "send_files" from the request. Returns NULL if the request's error is set,
 * whether before the call or by it. */
CaptureStream *capture_stream_open(const Replies *replies, Fields request);
/* Returns where ncu is to write. For a remote agent this is a temporary directory. */
const char *capture_stream_directory(const CaptureStream *stream);
Reporter *capture_stream_reporter(CaptureStream *stream);
CaptureObserver *capture_stream_observer(CaptureStream *stream);
/* Sends the rest of the capture, removes any temporary directory, and frees the stream. */
void capture_stream_close(CaptureStream *stream, const Capture *capture);

#endif
