//! Preloaded into `kseg`, this makes the sector at `$BAD_SECTOR` of every log unreadable.

unsafe extern "C" {
    fn pread(file: i32, buffer: *mut u8, count: usize, position: i64) -> isize;
    fn __errno_location() -> *mut i32;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pread64(file: i32, buffer: *mut u8, count: usize, position: i64) -> isize {
    const EIO: i32 = 5;
    let bad: i64 = std::env::var("BAD_SECTOR").unwrap().parse().unwrap();
    let path = std::fs::read_link(format!("/proc/self/fd/{file}")).unwrap();
    let is_past = position >= bad + 4096 || !path.to_string_lossy().ends_with(".log");
    // SAFETY: the arguments are the caller's, with a count that is no larger.
    unsafe {
        match position {
            _ if is_past => pread(file, buffer, count, position),
            _ if position < bad => {
                pread(file, buffer, count.min((bad - position) as usize), position)
            }
            _ => {
                *__errno_location() = EIO;
                -1
            }
        }
    }
}
