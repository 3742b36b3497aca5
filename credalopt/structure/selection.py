import numpy as np
from credalopt.structure.cuts import Cuts
from credalopt.structure.separation import violated_cuts
def select(R, support, ranks, P):
    n=len(R.table.names)
    C=Cuts.none(n)
    for r in ranks:
        if r==3 and len(C)>=P.get('r3',1e9): break
        C+=violated_cuts(support,r,R.solves)[0]
    if P.get('pool',0): C+=R.pool
    if not len(C): return C
    viol=C.matrix(R.table,support.families)@support.weights-C.limits
    C=C[viol>1e-3]; viol=viol[viol>1e-3]
    if not len(C): return C
    M=(C.classes>=0)
    eff=viol/(M.sum(1))**P.get('pw',0.5)
    A=C.matrix(R.table,support.families).toarray()
    if P.get('ctr',1):
        E=np.eye(n)[support.children]; A=A-(A@E/np.maximum(E.sum(0),1))@E.T
    nr=np.linalg.norm(A,axis=1)+1e-9
    if P.get('nrm',0): eff=eff/nr
    A/=nr[:,None]
    if P.get('mem',0): A=M/np.sqrt(M.sum(1))[:,None]
    keep=[]; ok=np.ones(len(C),bool)
    for i in np.argsort(-eff):
        if ok[i]:
            keep.append(i); ok&=A@A[i]<P['par']
            if len(keep)>=P['per']*n: break
    return C[np.array(keep)]
