from ctypes import c_void_p, c_long, c_int
import torch
import math
import random
import os
import tempfile
from math import inf, nan
from cmath import nanj
from torch._inductor.hooks import run_intermediate_hooks
from torch._inductor.utils import maybe_profile
from torch._inductor.codegen.memory_planning import _align as align
from torch import device, empty_strided
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.select_algorithm import extern_kernels
from torch_npu._inductor.ascendc.compiler import async_compile as async_compile_ascendc

aten = torch.ops.aten
inductor_ops = torch.ops.inductor
_quantized = torch.ops._quantized
assert_size_stride = torch._C._dynamo.guards.assert_size_stride
assert_alignment = torch._C._dynamo.guards.assert_alignment
empty_strided_cpu = torch._C._dynamo.guards._empty_strided_cpu
empty_strided_cpu_pinned = torch._C._dynamo.guards._empty_strided_cpu_pinned
empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda
empty_strided_xpu = torch._C._dynamo.guards._empty_strided_xpu
empty_strided_mtia = torch._C._dynamo.guards._empty_strided_mtia
reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor
alloc_from_pool = torch.ops.inductor._alloc_from_pool
async_compile = AsyncCompile()
empty_strided_p2p = torch._C._distributed_c10d._SymmetricMemory.empty_strided_p2p

autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts = {}
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['name'] = r'''autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c'''
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
#include <vector>
#include <map>
#include <sstream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(int64_t ks0, int64_t ks1, AutofuseTilingData *tiling_data, uint64_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    // (stub cut)
}
'''
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch() {
    std::cerr << "[STUB]Launch" << std::endl;
}
'''
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
typedef int64_t (*LaunchFuncType)(uint32_t block_dim, void *stream, void *asc_input0, void *asc_output0, void *workspace, AutofuseTilingData *tiling_data);
extern "C" int wrapper_task_queue01(void *in_ptr0, void *out_ptr0, int64_t ks0, int64_t ks1, void *stream, char *kernel_key) {
        int64_t tiling_result = tiling_fn(ks0, ks1, &tiling_data, &workspace_size, &block_dim, &g_device_limit);
    auto *asc_input0 = in_ptr0;
    auto *asc_output0 = out_ptr0;
           << "[WRAPPER] asc_input0: " << asc_input0 << std::endl
           << "[WRAPPER] asc_output0: " << asc_output0 << std::endl;
        int64_t inner_result = launch(block_dim, current_stream, asc_input0, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
extern "C" int wrapper_task_queue2(void *in_ptr0, void *out_ptr0, int64_t ks0, int64_t ks1, void *stream, char *kernel_key) {
            int64_t tiling_result = tiling_fn(ks0, ks1, &tiling_data, &workspace_size, &block_dim, &g_device_limit);
        auto *asc_input0 = in_ptr0;
        auto *asc_output0 = out_ptr0;
               << "[WRAPPER] asc_input0: " << asc_input0 << std::endl
               << "[WRAPPER] asc_output0: " << asc_output0 << std::endl;
        int64_t inner_result = launch(block_dim, current_stream, asc_input0, asc_output0, workspace, &tiling_data);
extern "C" int wrapper(void *in_ptr0, void *out_ptr0, int64_t ks0, int64_t ks1, void *stream, char *kernel_key) {
        return wrapper_task_queue2(in_ptr0, out_ptr0, ks0, ks1, stream, kernel_key);
    return wrapper_task_queue01(in_ptr0, out_ptr0, ks0, ks1, stream, kernel_key);
'''
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['cpp_tiling_wrapper'] = r'''
// (cut)
'''
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['is_static'] = False
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['has_matmul_template'] = 'False'
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['vector_core_num'] = '-1'
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts['ai_core_num'] = '-1'
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c = async_compile_ascendc(globals().get('async_compile', None), autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c_artifacts)

autofused_neg_777c5616c9859683c418270fb855ae28_artifacts = {}
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['name'] = r'''autofused_neg_777c5616c9859683c418270fb855ae28'''
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
#include <vector>
#include <map>
#include <sstream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(int64_t ks0, AutofuseTilingData *tiling_data, uint64_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    // (stub cut)
}
'''
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch() {
    std::cerr << "[STUB]Launch" << std::endl;
}
'''
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
typedef int64_t (*LaunchFuncType)(uint32_t block_dim, void *stream, void *asc_input0, void *asc_output0, void *workspace, AutofuseTilingData *tiling_data);
extern "C" int wrapper_task_queue01(void *in_out_ptr0, int64_t ks0, void *stream, char *kernel_key) {
        int64_t tiling_result = tiling_fn(ks0, &tiling_data, &workspace_size, &block_dim, &g_device_limit);
    auto *asc_input0 = in_out_ptr0;
    auto *asc_output0 = in_out_ptr0;
           << "[WRAPPER] asc_input0: " << asc_input0 << std::endl
           << "[WRAPPER] asc_output0: " << asc_output0 << std::endl;
        int64_t inner_result = launch(block_dim, current_stream, asc_input0, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
extern "C" int wrapper_task_queue2(void *in_out_ptr0, int64_t ks0, void *stream, char *kernel_key) {
            int64_t tiling_result = tiling_fn(ks0, &tiling_data, &workspace_size, &block_dim, &g_device_limit);
        auto *asc_input0 = in_out_ptr0;
        auto *asc_output0 = in_out_ptr0;
               << "[WRAPPER] asc_input0: " << asc_input0 << std::endl
               << "[WRAPPER] asc_output0: " << asc_output0 << std::endl;
        int64_t inner_result = launch(block_dim, current_stream, asc_input0, asc_output0, workspace, &tiling_data);
extern "C" int wrapper(void *in_out_ptr0, int64_t ks0, void *stream, char *kernel_key) {
        return wrapper_task_queue2(in_out_ptr0, ks0, stream, kernel_key);
    return wrapper_task_queue01(in_out_ptr0, ks0, stream, kernel_key);
'''
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['cpp_tiling_wrapper'] = r'''
// (cut)
'''
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['is_static'] = False
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['has_matmul_template'] = 'False'
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['vector_core_num'] = '-1'
autofused_neg_777c5616c9859683c418270fb855ae28_artifacts['ai_core_num'] = '-1'
autofused_neg_777c5616c9859683c418270fb855ae28 = async_compile_ascendc(globals().get('async_compile', None), autofused_neg_777c5616c9859683c418270fb855ae28_artifacts)


async_compile.wait(globals())
del async_compile

class Runner:
    def __init__(self, partitions):
        self.partitions = partitions

    def recursively_apply_fns(self, fns):
        new_callables = []
        for fn, c in zip(fns, self.partitions):
            new_callables.append(fn(c))
        self.partitions = new_callables

    def call(self, args):
        arg0_1, arg1_1, arg2_1 = args
        args.clear()
        s7 = arg0_1
        s44 = arg1_1
        # Topologically Sorted Source Nodes: [log, mul, sum_1], Original ATen: [aten.log, aten.mul, aten.sum]
        # Source node to ATen node mapping:
        #   log => log
        #   mul => mul_2
        #   sum_1 => sum_1
        # Graph fragment:
        #   %arg2_1 : Tensor "f32[s7, s44][s44, 1]cpu" = PlaceHolder[target=arg2_1]
        #   %log : Tensor "f32[s7, s44][s44, 1]cpu"[num_users=1] = call_function[target=torch.ops.aten.log.default](args = (%arg2_1,), kwargs = {})
        #   %mul_2 : Tensor "f32[s7, s44][s44, 1]cpu"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg2_1, %log), kwargs = {})
        #   %sum_1 : Tensor "f32[s7][1]cpu"[num_users=1] = call_function[target=torch.ops.aten.sum.dim_IntList](args = (%mul_2, [-1]), kwargs = {})
        #   return %sum_1
        buf0 = empty_strided_cpu((s7, ), (1, ), torch.float32)
        from torch_npu._inductor.ascendc.common.fused_layout_check import check_fused_layout
        _enable_layout_check = os.getenv("TORCH_COMPILE_DEBUG", "0") == "1" or False
        if _enable_layout_check:
            kernel_name='autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c'
            _npu_layout_check_log_path=autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c.layout_check_log_path
            check_fused_layout(kernel_name, 'arg2_1', arg2_1, (s7, s44), (s44, 1), torch.float32, 'cpu', log_path=_npu_layout_check_log_path)
        autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c(arg2_1, buf0, s7, s44)
        # Topologically Sorted Source Nodes: [neg], Original ATen: [aten.neg]
        # Source node to ATen node mapping:
        #   neg => neg
        # Graph fragment:
        #   %sum_1 : Tensor "f32[s7][1]cpu" = PlaceHolder[target=sum_1]
        #   %neg : Tensor "f32[s7][1]cpu"[num_users=1] = call_function[target=torch.ops.aten.neg.default](args = (%sum_1,), kwargs = {})
        #   return %neg
        buf1 = buf0; del buf0  # reuse
        if _enable_layout_check:
            kernel_name='autofused_neg_777c5616c9859683c418270fb855ae28'
            _npu_layout_check_log_path=autofused_neg_777c5616c9859683c418270fb855ae28.layout_check_log_path
            check_fused_layout(kernel_name, 'buf1', buf1, (s7,), (1,), torch.float32, 'cpu', log_path=_npu_layout_check_log_path)
        autofused_neg_777c5616c9859683c418270fb855ae28(buf1, s7)
        del arg2_1
        return (buf1, )

runner = Runner(partitions=[])
call = runner.call
recursively_apply_fns = runner.recursively_apply_fns


def get_args():
    from torch._dynamo.testing import rand_strided
    arg0_1 = 3
    arg1_1 = 6
    arg2_1 = rand_strided((3, 6), (6, 1), device='cpu', dtype=torch.float32)
    return [arg0_1, arg1_1, arg2_1]


def benchmark_compiled_module(args, times=10, repeat=10):
    from torch._inductor.utils import print_performance
    fn = lambda: call(list(args))
    return print_performance(fn, times=times, repeat=repeat, device='cpu')


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    args = get_args()
    compiled_module_main('None', lambda times, repeat: benchmark_compiled_module(args, times=times, repeat=repeat))
