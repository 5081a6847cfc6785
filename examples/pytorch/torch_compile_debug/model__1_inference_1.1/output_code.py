# AOT ID: ['2_inference']
# (imports and layout checks cut)
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts = {}
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts['name'] = r'''autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add'''
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;

    return 0;
}
'''
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *input1, void *output0, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add input1 = " << input1 << std::endl;
    std::cerr << "[STUB]Launch for autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add stream = " << stream << std::endl;
    return 0;
}
'''
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
    const int64_t result = tiling_fn(&default_tiling_data, &default_workspace_size, &default_block_dim, nullptr);
extern "C" int wrapper_task_queue01(void *in_ptr0, void *in_ptr1, void *out_ptr0, void *stream) {
        int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_input1 = in_ptr1;
    auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_ptr0, void *in_ptr1, void *out_ptr0, void *stream) {
            int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_input1 = in_ptr1;
        auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_ptr0, void *in_ptr1, void *out_ptr0, void *stream) {
        return wrapper_task_queue2(in_ptr0, in_ptr1, out_ptr0, stream);
    return wrapper_task_queue01(in_ptr0, in_ptr1, out_ptr0, stream);
}
'''
autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add = async_compile_ascendc(globals().get('async_compile', None), autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add_artifacts)


async_compile.wait(globals())
del async_compile

def call(args):
    arg0_1, arg1_1 = args
    args.clear()
    # Topologically Sorted Source Nodes: [to, to_1, mul], Original ATen: [aten._to_copy, aten.mul]
    # Source node to ATen node mapping:
    #   mul => mul
    #   to => convert_element_type
    #   to_1 => convert_element_type_1
    # Graph fragment:
    #   %convert_element_type : [num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%arg0_1, torch.bool), kwargs = {})
    #   %convert_element_type_1 : [num_users=1] = call_function[target=torch.ops.prims.convert_element_type.default](args = (%convert_element_type, torch.float32), kwargs = {})
    #   %mul : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg1_1, %convert_element_type_1), kwargs = {})
    buf0 = empty_strided_cpu((6, 9), (9, 1), torch.float32)
    autofused__to_copy_mul_ad2bcae3f4e46d62819e8513a18e5add(arg1_1, arg0_1, buf0)
    del arg0_1
    del arg1_1
    return (buf0, )


def benchmark_compiled_module(times=10, repeat=10):
    from torch._dynamo.testing import rand_strided
    from torch._inductor.utils import print_performance
    arg0_1 = rand_strided((6, 9), (9, 1), device='cpu', dtype=torch.float32)
    arg1_1 = rand_strided((6, 9), (9, 1), device='cpu', dtype=torch.float32)
    fn = lambda: call([arg0_1, arg1_1])
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    compiled_module_main('None', benchmark_compiled_module)
