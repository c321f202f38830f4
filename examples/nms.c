/* NMS from C, on host memory. For a GPU, give the tensors RTDET_DEVICE_CUDA and device pointers,
 * and pass an rtdet_queue with your stream and rtdet_nms_workspace() bytes of workspace. */
#include <stdio.h>

#include <rtdet/rtdet.h>

int main(void)
{
    float corners[3][4] = {{10, 10, 60, 60}, {12, 11, 61, 62}, {100, 40, 150, 90}};
    float confidences[3] = {0.8f, 0.9f, 0.7f};
    int32_t kept[3], kept_count;

    const rtdet_device host = {RTDET_DEVICE_HOST, 0};
    const rtdet_dtype float32 = {RTDET_FLOAT, 32, 1}, int32 = {RTDET_INT, 32, 1};
    const int64_t shape[] = {3, 4};
    const rtdet_tensor boxes = {corners, host, 2, float32, shape, NULL, 0};
    const rtdet_tensor scores = {confidences, host, 1, float32, shape, NULL, 0};
    const rtdet_tensor keep = {kept, host, 1, int32, shape, NULL, 0};
    const rtdet_tensor count = {&kept_count, host, 0, int32, NULL, NULL, 0};
    const rtdet_nms_options options = {.struct_size = sizeof options, .iou_threshold = 0.5};

    if (rtdet_nms(&boxes, &scores, NULL, &keep, &count, &options, NULL) != RTDET_OK) {
        fprintf(stderr, "%s\n", rtdet_last_error());
        return 1;
    }
    for (int i = 0; i < kept_count; i++)
        printf("kept box %d\n", kept[i]);
    return 0;
}
