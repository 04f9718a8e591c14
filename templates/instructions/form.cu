// FORM_PTX. sonde fills in this template from the form's row in forms.json.
#define WORD FORM_WORD
#define IN(word) "FORM_CONSTRAINT"(word)
#define IN_OUT(word) "+FORM_CONSTRAINT"(word)
#define START FORM_ONE
#define SETUP "{ .reg .b32 r; FORM_SETUP }"
#define CONSTANT_COUNT FORM_CONSTANT_COUNT
#define STEP(D, X, U, V) "{ FORM_CODE }\n"
FORM_KERNELS
#undef WORD
#undef IN
#undef IN_OUT
#undef START
#undef SETUP
#undef CONSTANT_COUNT
#undef STEP
