/* Functions that new C++ headers call and an old libstdc++ lacks, written in terms of what it has.
   The static library defines them beside state that a process must have only once, so they cannot come from there.
   This is C, which compiles in a moment on each link; the names are the mangled C++ ones. */
#define LOCAL __attribute__((weak, visibility("hidden")))

/* std::ios_base_library_init, the mark of a library that sets up the standard streams by itself. */
void _ZNSt8ios_base4InitC1Ev(void *), _ZNSt8ios_base4InitD1Ev(void *);
static char streams;
LOCAL void _ZSt21ios_base_library_initv(void) {}
__attribute__((constructor(90))) static void open_streams(void) { _ZNSt8ios_base4InitC1Ev(&streams); }
__attribute__((destructor(90))) static void flush_streams(void) { _ZNSt8ios_base4InitD1Ev(&streams); }

/* __cxxabiv1::__terminate and __cxxabiv1::__unexpected */
void _ZSt9terminatev(void);
LOCAL void _ZN10__cxxabiv111__terminateEPFvvE(void (*handler)(void)) { handler(), __builtin_abort(); }
LOCAL void _ZN10__cxxabiv112__unexpectedEPFvvE(void (*handler)(void)) { handler(), _ZSt9terminatev(); }

/* std::_Sp_make_shared_tag::_S_eq. A type_info is a vtable pointer and a name. */
LOCAL _Bool _ZNSt19_Sp_make_shared_tag5_S_eqERKSt9type_info(const char *const *type) {
    return __builtin_strcmp(type[1], "St19_Sp_make_shared_tag") == 0;
}

/* std::__timepunct<T>::_M_am_pm_format, which reads a member of the facet's cache. Old libraries leave it empty. */
struct facet { void *vtable; int references; };
struct time_cache { struct facet base; const void *formats[6], *am, *pm, *am_pm_format; };
struct timepunct { struct facet base; const struct time_cache *cache; };
#define AM_PM_FORMAT(name, T, usual) \
    LOCAL void name(const struct timepunct *facet, const T **format) { \
        const T *own = facet->cache->am_pm_format; \
        *format = *own ? own : usual; \
    }
AM_PM_FORMAT(_ZNKSt11__timepunctIcE15_M_am_pm_formatEPPKc, char, "%I:%M:%S %p")
AM_PM_FORMAT(_ZNKSt11__timepunctIwE15_M_am_pm_formatEPPKw, __WCHAR_TYPE__, L"%I:%M:%S %p")

/* std::__try_use_facet<F> is std::use_facet<F> for the standard facets, which every locale has. */
#define FACET(F) \
    const void *_ZSt9use_facetI##F##ERKT_RKSt6locale(const void *); \
    LOCAL const void *_ZSt15__try_use_facetI##F##EPKT_RKSt6locale(const void *locale) { \
        return _ZSt9use_facetI##F##ERKT_RKSt6locale(locale); \
    }
/* Those in namespace std, and in std::__cxx11, for the character type T. */
#define BOTH(F) FACET(St##F) FACET(NSt7__cxx11##F##E)
#define FACETS(T) \
    FACET(St5ctypeI##T##E) FACET(St7codecvtI##T##c11__mbstate_tE) FACET(St11__timepunctI##T##E) \
    FACET(St7num_getI##T##St19istreambuf_iteratorI##T##St11char_traitsI##T##EEE) \
    FACET(St7num_putI##T##St19ostreambuf_iteratorI##T##St11char_traitsI##T##EEE) \
    FACET(St8time_putI##T##St19ostreambuf_iteratorI##T##St11char_traitsI##T##EEE) \
    BOTH(7collateI##T##E) BOTH(8messagesI##T##E) BOTH(8numpunctI##T##E) \
    BOTH(10moneypunctI##T##Lb0EE) BOTH(10moneypunctI##T##Lb1EE) \
    BOTH(8time_getI##T##St19istreambuf_iteratorI##T##St11char_traitsI##T##EEE) \
    BOTH(9money_getI##T##St19istreambuf_iteratorI##T##St11char_traitsI##T##EEE) \
    BOTH(9money_putI##T##St19ostreambuf_iteratorI##T##St11char_traitsI##T##EEE)
FACETS(c)
FACETS(w)
