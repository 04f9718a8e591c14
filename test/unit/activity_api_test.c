/* Holds sonde's own declarations of CUPTI's records to NVIDIA's headers, where those are installed.
 */
#include "runtime/injection/activity_api.h"
#include "test/unit/check.h"

#if __has_include(<cupti.h>)
#include <cupti.h>

#define ASSERT_SAME_PLACE(own, own_member, theirs, their_member)                                   \
    assert_int_equal(offsetof(own, own_member), offsetof(theirs, their_member))

TEST(the_layouts_and_numbers_are_nvidias) {
    ASSERT_SAME_PLACE(KernelActivity, start, CUpti_ActivityKernel9, start);
    ASSERT_SAME_PLACE(KernelActivity, end, CUpti_ActivityKernel9, end);
    ASSERT_SAME_PLACE(KernelActivity, grid, CUpti_ActivityKernel9, gridX);
    ASSERT_SAME_PLACE(KernelActivity, block, CUpti_ActivityKernel9, blockX);
    ASSERT_SAME_PLACE(KernelActivity, dynamic_shared, CUpti_ActivityKernel9, dynamicSharedMemory);
    ASSERT_SAME_PLACE(KernelActivity, correlation, CUpti_ActivityKernel9, correlationId);
    ASSERT_SAME_PLACE(KernelActivity, name, CUpti_ActivityKernel9, name);
    ASSERT_SAME_PLACE(CallActivity, start, CUpti_ActivityAPI, start);
    ASSERT_SAME_PLACE(CallActivity, correlation, CUpti_ActivityAPI, correlationId);
    ASSERT_SAME_PLACE(MarkerActivity, timestamp, CUpti_ActivityMarker2, timestamp);
    ASSERT_SAME_PLACE(MarkerActivity, id, CUpti_ActivityMarker2, id);
    ASSERT_SAME_PLACE(MarkerActivity, name, CUpti_ActivityMarker2, name);
    ASSERT_SAME_PLACE(CallbackData, correlation, CUpti_CallbackData, correlationId);
    assert_int_equal(ACTIVITY_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
    assert_int_equal(ACTIVITY_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
    assert_int_equal(ACTIVITY_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    assert_int_equal(ACTIVITY_MARKER, CUPTI_ACTIVITY_KIND_MARKER);
    assert_int_equal(MARKER_STARTS_RANGE, CUPTI_ACTIVITY_FLAG_MARKER_START);
    assert_int_equal(MARKER_ENDS_RANGE, CUPTI_ACTIVITY_FLAG_MARKER_END);
    assert_int_equal(FLUSH_EVEN_UNFINISHED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    assert_int_equal(CALLBACKS_OF_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
    assert_int_equal(CALLBACK_PROFILER_START, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    assert_int_equal(CALLBACK_PROFILER_STOP, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
    assert_int_equal(CALLBACK_ON_ENTRY, CUPTI_API_ENTER);
}
#else
TEST(the_layouts_and_numbers_are_nvidias) { skip(); }
#endif

RUN_TESTS(CASE(the_layouts_and_numbers_are_nvidias))
