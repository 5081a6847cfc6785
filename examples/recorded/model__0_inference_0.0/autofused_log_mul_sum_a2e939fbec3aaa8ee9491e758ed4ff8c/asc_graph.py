from autofuse.pyautofuse import ascir
from autofuse.pyautofuse import Autofuser, AutofuserOptions

def Mod(x, y):
    return x % y
def PythonMod(x, y):
    return x % y
# --------------------graph--------------------
'''
<Node %buf0% body>:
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
op0: SchedulerNode(ComputedBuffer)
op0.writes = [MemoryDep('buf0', c0, {c0: s7})]
op0.unmet_dependencies = []
op0.met_dependencies = [MemoryDep('arg2_1', c0, {c0: s44*s7})]
op0.min_input_distance = 0
op0.max_input_distance = 0
op0.outputs = [
    buf0: ComputedBuffer
    buf0.layout = FixedLayout('cpu', torch.float32, size=[s7], stride=[1])
    buf0.users = [NodeUser(node=SchedulerNode(name='op1'), can_inplace=True, is_weak=False)]
]
op0.group.device = cpu
op0.group.iteration = (s7, s44)
op0.sizes = ([s7], [s44])
arg2_1_layout = FixedLayout('cpu', torch.float32, size=[s7, s44], stride=[s44, 1])
buf0_layout = FixedLayout('cpu', torch.float32, size=[s7], stride=[1])
class op0_loop_body:
    var_ranges = {p0: s7, p1: s44}
    index0 = p0*s44 + p1
    index1 = p0
    def body(self, ops):
        get_index = self.get_index('index0')
        load = ops.load('arg2_1', get_index)
        get_index_1 = self.get_index('index0')
        load_1 = ops.load('arg2_1', get_index_1)
        log = ops.log(load_1)
        mul = ops.mul(load, log)
        reduction = ops.reduction(torch.float32, torch.float32, 'sum', mul)
        get_index_2 = self.get_index('index1')
        store_reduction = ops.store_reduction('buf0', get_index_2, reduction)
        return None
'''
graph_hint = ascir.HintGraph('graph_hint')
ks0 = graph_hint.create_size("ks0")
ks1 = graph_hint.create_size("ks1")
a0 = graph_hint.create_axis("a0", ks0)
a1 = graph_hint.create_axis("a1", ks1)
graph_hint.sched.axis = [a0, a1]
data = ascir.ops.Data('graph_hint/data', graph_hint)
data.attr.ir_attr.index = 0
data.y.dtype = ascir.dtypes.float32
load = ascir.ops.Load('graph_hint/load', graph_hint)
load.attr.ir_attr.offset = 0
load.x = data.y
load.y.axis = [a0, a1]
load.y.size = [ks0, ks1]
load.y.strides = [ks1, 1]
ln = ascir.ops.Ln('graph_hint/ln', graph_hint)
ln.x = load.y
ln.y.axis = [a0, a1]
ln.y.size = [ks0, ks1]
ln.y.strides = [ks1, 1]
mul = ascir.ops.Mul('graph_hint/mul', graph_hint)
mul.x1 = load.y
mul.x2 = ln.y
mul.y.axis = [a0, a1]
mul.y.size = [ks0, ks1]
mul.y.strides = [ks1, 1]
sum = ascir.ops.Sum('graph_hint/sum', graph_hint)
sum.x = mul.y
sum.y.axis = [a0, a1]
sum.y.size = [ks0, 1]
sum.y.strides = [1, 0]
store = ascir.ops.Store('graph_hint/store', graph_hint)
store.x = sum.y
store.attr.ir_attr.offset = 0
store.y.axis = [a0, a1]
store.y.size = [ks0, 1]
store.y.strides = [1, 0]
output = ascir.ops.Output('graph_hint/output', graph_hint)
output.attr.ir_attr.index = 0
output.x = store.y
output.y.dtype = ascir.dtypes.float32
graph_hint.infer_dtypes()
# --------------------autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c--------------------
autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c = ascir.FusedGraph('autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c')
graph = ascir.ops.AscBackend('graph', graph_hint, autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c)
input0 = ascir.ops.Data('input0', autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c)
input0.attr.ir_attr.index = 0
output0 = graph.y[0]
graph.x = [input0]
graph_output0 = ascir.ops.Output('output0', autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c)
graph_output0.attr.ir_attr.index = 0
graph_output0.x = [output0]

fuser = Autofuser(AutofuserOptions(graph_type=1))
scheduled_autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c = fuser.schedule(autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c)
tiling_def, host_impl, device_impl = fuser.codegen(scheduled_autofused_log_mul_sum_a2e939fbec3aaa8ee9491e758ed4ff8c)
