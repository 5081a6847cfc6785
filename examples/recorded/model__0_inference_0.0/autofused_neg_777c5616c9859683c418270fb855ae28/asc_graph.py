from autofuse.pyautofuse import ascir
from autofuse.pyautofuse import Autofuser, AutofuserOptions

def Mod(x, y):
    return x % y
def PythonMod(x, y):
    return x % y
# --------------------graph--------------------
'''
<Node %buf1% body>:
# Topologically Sorted Source Nodes: [neg], Original ATen: [aten.neg]
# Source node to ATen node mapping:
#   neg => neg
# Graph fragment:
#   %sum_1 : Tensor "f32[s7][1]cpu" = PlaceHolder[target=sum_1]
#   %neg : Tensor "f32[s7][1]cpu"[num_users=1] = call_function[target=torch.ops.aten.neg.default](args = (%sum_1,), kwargs = {})
#   return %neg
op1: SchedulerNode(ComputedBuffer)
op1.writes = [MemoryDep('buf1', c0, {c0: s7})]
op1.unmet_dependencies = [MemoryDep('buf0', c0, {c0: s7})]
op1.met_dependencies = []
op1.min_input_distance = 1
op1.max_input_distance = 1
op1.outputs = [
    buf1: ComputedBuffer
    buf1.layout = FixedLayout('cpu', torch.float32, size=[s7], stride=[1])
    buf1.users = [NodeUser(node=OUTPUT, can_inplace=False, is_weak=False)]
]
op1.group.device = cpu
op1.group.iteration = (s7, 1)
op1.sizes = ([s7], [])
buf0_layout = FixedLayout('cpu', torch.float32, size=[s7], stride=[1])
buf1_layout = FixedLayout('cpu', torch.float32, size=[s7], stride=[1])
class op1_loop_body:
    var_ranges = {p0: s7}
    index0 = p0
    def body(self, ops):
        get_index = self.get_index('index0')
        load = ops.load('buf0', get_index)
        neg = ops.neg(load)
        get_index_1 = self.get_index('index0')
        store = ops.store('buf1', get_index_1, neg, None)
        return store
'''
graph_hint = ascir.HintGraph('graph_hint')
ks0 = graph_hint.create_size("ks0")
a0 = graph_hint.create_axis("a0", ks0)
graph_hint.sched.axis = [a0]
data = ascir.ops.Data('graph_hint/data', graph_hint)
data.attr.ir_attr.index = 0
data.y.dtype = ascir.dtypes.float32
load = ascir.ops.Load('graph_hint/load', graph_hint)
load.attr.ir_attr.offset = 0
load.x = data.y
load.y.axis = [a0]
load.y.size = [ks0]
load.y.strides = [1]
neg = ascir.ops.Neg('graph_hint/neg', graph_hint)
neg.x = load.y
neg.y.axis = [a0]
neg.y.size = [ks0]
neg.y.strides = [1]
store = ascir.ops.Store('graph_hint/store', graph_hint)
store.x = neg.y
store.attr.ir_attr.offset = 0
store.y.axis = [a0]
store.y.size = [ks0]
store.y.strides = [1]
output = ascir.ops.Output('graph_hint/output', graph_hint)
output.attr.ir_attr.index = 0
output.x = store.y
output.y.dtype = ascir.dtypes.float32
graph_hint.infer_dtypes()
# --------------------autofused_neg_777c5616c9859683c418270fb855ae28--------------------
autofused_neg_777c5616c9859683c418270fb855ae28 = ascir.FusedGraph('autofused_neg_777c5616c9859683c418270fb855ae28')
graph = ascir.ops.AscBackend('graph', graph_hint, autofused_neg_777c5616c9859683c418270fb855ae28)
input0 = ascir.ops.Data('input0', autofused_neg_777c5616c9859683c418270fb855ae28)
input0.attr.ir_attr.index = 0
output0 = graph.y[0]
graph.x = [input0]
graph_output0 = ascir.ops.Output('output0', autofused_neg_777c5616c9859683c418270fb855ae28)
graph_output0.attr.ir_attr.index = 0
graph_output0.x = [output0]

fuser = Autofuser(AutofuserOptions(graph_type=1))
scheduled_autofused_neg_777c5616c9859683c418270fb855ae28 = fuser.schedule(autofused_neg_777c5616c9859683c418270fb855ae28)
tiling_def, host_impl, device_impl = fuser.codegen(scheduled_autofused_neg_777c5616c9859683c418270fb855ae28)
