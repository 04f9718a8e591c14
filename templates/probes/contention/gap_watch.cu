// Detects another process that takes time slices of the GPU. One thread reads the nanosecond timer
// without pause. Where two readings lie far apart, the other process had the GPU in between. The
// value is the fraction of the time that was not lost to such gaps, in thousandths. The checksum
// shows that the kernel watched for the whole of the requested time.
//
// Each stretch between two gaps gets a record, until the records run out, so that sonde learns the
// lengths of the slices. The independent method is pace_watch.cu, which counts finished work.
#include "watch.cuh"

extern "C" __global__ void watch(SondeJob job) {
    u64 began = sonde_ns(), last = began, last_cycles = sonde_cycles(), lost = 0;
    u64 stretch_began = last, stretch_cycles = last_cycles;
    u32 index = 0;
    for (bool gap = false; !watch_is_over(job, last - began, lost, gap);) {
        u64 cycles = sonde_cycles(), now = sonde_ns();
        gap = now - last > GAP_NS;
        if (gap) {
            SondeTimer{stretch_began, last, last_cycles - stretch_cycles}.report(job, index++);
            lost += now - last;
            stretch_began = now;
            stretch_cycles = cycles = sonde_cycles();
        }
        last = now;
        last_cycles = cycles;
    }
    SondeTimer{stretch_began, last, last_cycles - stretch_cycles}.report(job, index);
    job.records[0].value = 1000 - 999 * lost / (last - began);
    job.records[0].proof = job.seed + min(last - began, job.operations);
}
