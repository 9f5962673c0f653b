#!/bin/sh
# Stands in for nvcc, cudafe++ and cicc, each of which lies beside it as NAME.real, so that in cutool's
# sandbox the same sources give the same bytes.

if [ "${0##*/}" = nvcc ]; then
    # nvcc's own folder has none of the libraries that were added to the toolkit. CUDA_HOME has.
    export CUTOOL_NVCC_TOP="${0%/*}/.."
    # shellcheck disable=SC3013 # Every sh on Linux has -ef.
    [ ! "${CUDA_HOME-}/bin/nvcc.real" -ef "$0.real" ] || CUTOOL_NVCC_TOP=$CUDA_HOME

    # Unless the caller names architectures, it builds for the manifest's GPUs.
    gpus=${CUTOOL_NVCC_GPUS-} previous='' single='' lto='' compiles='' links=yes
    set -f
    # shellcheck disable=SC2086 # These variables hold lists of options.
    for argument in ${NVCC_PREPEND_FLAGS-} "$@" ${NVCC_APPEND_FLAGS-}; do
        case $previous:$argument in
            -X[a-z][a-z]*:* | --*-options:*) [ "${previous#*=}" != "$previous" ] || { previous='' && continue; } ;;
        esac
        case $previous:$argument in
            *:-arch | *:-arch=* | *:-code | *:-code=* | *:-gencode* | *:--gpu-architecture* | *:--gpu-code* | *:--generate-code*) gpus='' ;;
            -optf:* | --options-file:* | *:-optf=* | *:--options-file=*)
                IFS=,
                ! grep -qsE -e '(^|[[:space:]"])-(arch|code|gencode|-gpu-architecture|-gpu-code|-generate-code)([[:space:]=]|$)' ${argument#-*=} || gpus=''
                unset IFS
                ;;
            *:-ptx | *:--ptx | *:-cubin | *:--cubin | *:-optix-ir | *:--optix-ir | *:-ltoir | *:--ltoir | *:-E | *:--preprocess) single=yes ;;
            *:-dlto | *:--dlink-time-opt) lto=yes ;;
            *:-c | *:--compile | *:-dc | *:--device-c | *:-fatbin | *:--fatbin) links='' compiles=yes ;;
            *:*.cu | -x:cu) compiles=yes ;;
        esac
        previous=$argument
    done
    first=${gpus#*code=}
    first=${first%% *}
    if [ -z "$gpus" ]; then
        :
    elif [ -n "$single" ] || { [ -n "$lto" ] && [ "${gpus#*code=sm_*code=sm_}" = "$gpus" ]; }; then
        # These modes take one architecture, which is the oldest.
        gpus=-arch=$first
    elif [ -n "$lto" ] && [ -n "$compiles" ]; then
        # For several GPUs, nvcc compiles with code=lto_NN and refuses -dlto. Only a link of its own can then optimise.
        for argument; do
            shift
            case $argument in -dlto | --dlink-time-opt) ;; *) set -- "$@" "$argument" ;; esac
        done
        [ -n "$links" ] || gpus=$(echo "$gpus" | sed 's/code=sm_/code=lto_/g')
        gpus="$gpus -rdc=true"
    fi
    # shellcheck disable=SC2086
    set -- $gpus "$@"
    set +f
fi

[ -x /cutool/isolate ] || exec "$0.real" "$@"

# nvcc names its temporary files after its process id, and the names reach the output.
if [ "${0##*/}" = nvcc ]; then
    # The programs in NVIDIA's own archives have no run path.
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${0%/*}/../lib"
    CUTOOL_NVCC_SEED=seed
    for argument; do
        case $argument in
            # Whoever runs the printed commands needs names that no other compile uses.
            -dryrun | --dryrun) exec "$0.real" "$@" ;;
            # These can change the device code alone, which the host's preprocessed text does not show.
            -[DU]* | *sm_[0-9]* | *compute_[0-9]* | *random-seed*) CUTOOL_NVCC_SEED="$CUTOOL_NVCC_SEED $argument" ;;
        esac
    done
    export CUTOOL_NVCC_SEED
    exec /cutool/isolate "$0.real" "$@"
fi

[ -n "${CUTOOL_NVCC_SEED-}" ] || exec "$0.real" "$@"

previous='' source='' text='' id_file='' wants_id='' ptx='' has_lines=''
for argument; do
    case $previous:$argument in
        --orig_src_path_name:*) source=$argument ;;
        --module_id_file_name:*) id_file=$argument ;;
        -o:*.ptx) ptx=$argument ;;
        *:--gen_module_id_file) wants_id=yes ;;
        *:-g | *:-generate-line-info) has_lines=yes ;;
        *.ii | *.cup) text=$argument ;;
    esac
    previous=$argument
done

# The first front end to see a source invents the "module id" that keeps its internal names apart from
# those of other sources, from the mtime and a process id if nothing is external. Without
# --gen_module_id_file it reads the id instead, as the later ones do.
if [ -n "$wants_id" ] && [ -n "$id_file" ] && [ -r "$text" ]; then
    sums=$(cksum - "$text" <<END
$source $CUTOOL_NVCC_SEED
END
    ) || exit
    { read -r origin _ && read -r content size _; } <<END
$sums
END
    printf '_%08x_%08x_%08x' "$origin" "$content" "$size" >"$id_file" || exit
    for argument; do
        shift
        [ "$argument" = --gen_module_id_file ] || set -- "$@" "$argument"
    done
fi

if [ -z "$has_lines" ] || [ -z "$ptx" ]; then
    exec "$0.real" "$@"
fi

# ptxas puts each source's mtime in the line table, unless the PTX states one other than 0.
"$0.real" "$@" || exit
exec sed -i 's/^[[:space:]]*\.file[[:space:]].*"$/&, 1, 0/' "$ptx"
