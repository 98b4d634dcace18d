/* CANN builds often put aclnn/ on the include path, and name the header this way. */
#include "../aclnn/opdev/op_errno.h"
