import java.io.File;
import java.util.List;
import nextflow.config.control.ConfigParser;
import nextflow.script.control.ParanoidWarning;
import nextflow.script.control.ScriptParser;
import org.codehaus.groovy.control.messages.SyntaxErrorMessage;

/**
 * Prints what `nextflow lint` would. In 25.04.4, that command crashes on a file that has warnings
 * but no errors, even if it would show none of them.
 */
public class StrictLint {
    public static void main(String[] paths) {
        var scripts = new ScriptParser();
        var configs = new ConfigParser();
        for (var path : paths) {
            if (path.endsWith(".nf")) scripts.parse(new File(path));
            else configs.parse(new File(path));
        }
        scripts.analyze();
        configs.analyze();
        var files = 0;
        for (var compiler : List.of(scripts.compiler(), configs.compiler())) {
            for (var source : compiler.getSources().values()) {
                var found = source.getErrorCollector();
                for (var i = 0; i < found.getErrorCount(); i++) {
                    var error = ((SyntaxErrorMessage) found.getError(i)).getCause();
                    System.out.println(source.getName() + ": " + error.getMessage());
                }
                for (var i = 0; i < found.getWarningCount(); i++) {
                    if (!(found.getWarning(i) instanceof ParanoidWarning))
                        System.out.println(source.getName() + ": " + found.getWarning(i).getMessage());
                }
                files++;
            }
        }
        System.out.println(files + " files");
    }
}
