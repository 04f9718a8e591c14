/* The peer has a context of its own, which is current only while its memory is allocated. No kernel
 * runs on it. */
#include "runtime/gpu/peer.h"

static void put_identity(json_t *claims, const Peer *peer, json_t *peer_claims) {
    put_number(claims, "peer_index", peer->index);
    put_number(claims, "peer_access", peer->is_reachable);
    json_object_set(claims, "peer_name", member(peer_claims, "name"));
    json_object_set(claims, "peer_uuid", member(peer_claims, "uuid"));
}

bool peer_open(Peer *peer, Driver *driver, CUdevice own, CUcontext own_context, int index,
               json_t *claims, Error *error) {
    *peer = (Peer){.index = index, .own_context = own_context};
    CUdevice handle;
    if (!driver_pick_device(driver, index, &handle, error))
        return FAIL_WITHIN(error, "--peer");
    int can_access = 0;
    CUresult code = driver->cuDeviceCanAccessPeer(&can_access, own, handle);
    if (!code && can_access)
        code = driver->cuDevicePrimaryCtxRetain(&peer->context, handle);
    if (!code && can_access)
        code = driver->cuCtxEnablePeerAccess(peer->context, 0);
    if (!driver_check(driver, code, "cannot open the GPU of --peer", error))
        return false;
    peer->is_open = true;
    peer->is_reachable = can_access;
    json_t *peer_claims = driver_claims(driver, handle);
    put_identity(claims, peer, peer_claims);
    json_decref(peer_claims);
    return true;
}

bool peer_is_usable(const Peer *peer, Error *error) {
    if (!peer->is_open)
        return FAIL(error, "this needs a second GPU; name one with --peer");
    return peer->is_reachable ||
           FAIL(error,
                "the driver gives this GPU no direct access to GPU %d; 'nvidia-smi topo -p2p r' "
                "shows the pairs that have it",
                peer->index);
}

static void peer_release(Peer *peer, const Driver *driver) {
    if (peer->arena_bytes)
        driver->cuMemFree(peer->arena);
    peer->arena_bytes = 0;
}

CUresult peer_reserve(Peer *peer, const Driver *driver, size_t bytes) {
    if (bytes <= peer->arena_bytes)
        return CUDA_SUCCESS;
    peer_release(peer, driver);
    CUresult code = driver->cuCtxSetCurrent(peer->context);
    if (!code)
        code = driver->cuMemAlloc(&peer->arena, bytes);
    peer->arena_bytes = code == CUDA_SUCCESS ? bytes : 0;
    CUresult restored = driver->cuCtxSetCurrent(peer->own_context);
    return code ? code : restored;
}
