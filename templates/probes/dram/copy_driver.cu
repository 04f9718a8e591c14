// Measures the bandwidth of the driver's own copy: within DRAM for copy_driver, and over the host
// link for upload_copy and download_copy. The timed step is a "copy" in the manifest, so this file
// has no kernel of its own. It needs only fill_stream and check_stream from the header, which fill
// the source and sum the destination for the checksum.
//
// The independent methods move the data with kernels instead, such as copy_vector.cu.
#include "stream.cuh"
