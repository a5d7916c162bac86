"""Two operators that write sparse tensors, and one that writes a dense one."""

import paddle

paddle.set_device("cpu")
print(paddle.sparse.sqrt(paddle.eye(2).to_sparse_coo(2)).nnz())
