// A tiled tensor map of a dense array. Its sizes and its box are listed outermost first.
struct TensorMap {
    CUtensorMap map;
    CUresult status;
    TensorMap(const void *address, CUtensorMapDataType type, long long element_bytes,
              ::std::initializer_list<Number> sizes, ::std::initializer_list<Number> box, Number swizzle) {
        cuuint64_t dimensions[5], strides[5], stride = element_bytes;
        cuuint32_t tile[5], steps[5] = {1, 1, 1, 1, 1}, rank = (cuuint32_t)sizes.size();
        for (cuuint32_t i = 0; i < rank; i++) {
            dimensions[i] = sizes.begin()[rank - 1 - i].size();
            tile[i] = (cuuint32_t)box.begin()[rank - 1 - i].size();
            strides[i] = stride *= dimensions[i];
        }
        CUtensorMapSwizzle mode = CU_TENSOR_MAP_SWIZZLE_NONE;
        if (swizzle.size() == 32)
            mode = CU_TENSOR_MAP_SWIZZLE_32B;
        if (swizzle.size() == 64)
            mode = CU_TENSOR_MAP_SWIZZLE_64B;
        if (swizzle.size() == 128)
            mode = CU_TENSOR_MAP_SWIZZLE_128B;
        status = cuTensorMapEncodeTiled(&map, type, rank, (void *)address, dimensions, strides, tile, steps,
                                        CU_TENSOR_MAP_INTERLEAVE_NONE, mode, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    }
    // A kernel's source may declare a CUtensorMap of its own.
    template <class T, class = ::std::enable_if_t<sizeof(T) == sizeof(CUtensorMap)>> operator T() const {
        T copy;
        ::memcpy(&copy, &map, sizeof map);
        return copy;
    }
};
