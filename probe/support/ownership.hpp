// Guards for folders such as /tmp, where another user may have been first.
#pragma once

#include "support/files.hpp"

namespace fabric_diag {

// Throws if the path leads through a link that a stranger has put in a world-writable folder. This
// is the kernel's fs.protected_symlinks, which may be off and covers only sticky folders.
void refuse_planted_links(const Path& path);

// Like mkdir -p, but not through a planted link.
void make_folders(const Path& path);

// Makes the folder if it is missing. Refuses a link, or a folder that belongs to another user.
void make_own_folder(const Path& folder, mode_t mode);

// True if nothing is there yet, or a folder of this user's.
bool can_be_own_folder(const Path& folder);

// For reading. Not open unless it is a plain file that only this user can have written.
Descriptor open_own_file(const Path& path);

// Names the open file, whatever has since become of its path.
Path path_of(const Descriptor& file);

}  // namespace fabric_diag
