/* A second GPU of the same machine, whose memory a job's kernels and copies can reach directly. */
#ifndef SONDE_PEER_H
#define SONDE_PEER_H

#include "runtime/gpu/driver.h"

typedef struct {
    bool is_open;
    bool is_reachable; /* the driver grants direct access, over NVLink or PCIe */
    int index;
    CUcontext context, own_context;
    CUdeviceptr arena; /* one allocation that holds all of a job's buffers on that GPU */
    size_t arena_bytes;
} Peer;

/* Opens GPU `index` as the peer of the GPU whose context is current, and adds its identity to that
 * GPU's `claims`. A peer without direct access is no error here. */
bool peer_open(Peer *peer, Driver *driver, CUdevice own, CUcontext own_context, int index,
               json_t *claims, Error *error);
/* Whether buffers can be placed on it. The error says what to do. */
bool peer_is_usable(const Peer *peer, Error *error);
/* Makes the arena at least this large. Growing it discards its contents. */
CUresult peer_reserve(Peer *peer, const Driver *driver, size_t bytes);

#endif
